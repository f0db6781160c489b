<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.ccl4j</groupId>
    <artifactId>ccl4j-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>ccl4j-junit</artifactId>
  <description>A JUnit 5 extension that runs a test on the emulator, and fails it on a violation.</description>

  <dependencies>
    <dependency>
      <groupId>io.ccl4j</groupId>
      <artifactId>ccl4j-core</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>io.ccl4j</groupId>
      <artifactId>ccl4j-bindings</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>io.ccl4j</groupId>
      <artifactId>ccl4j-emulator</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter-api</artifactId>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>io.ccl4j</groupId>
      <artifactId>ccl4j-cpu-backend</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.ccl4j</groupId>
      <artifactId>ccl4j-hccl-backend</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.ccl4j</groupId>
      <artifactId>ccl4j-nccl-backend</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.junit.platform</groupId>
      <artifactId>junit-platform-testkit</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
