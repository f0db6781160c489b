<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.ccl4j</groupId>
    <artifactId>ccl4j-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>ccl4j-examples</artifactId>
  <description>Compiles the single-file examples, so that the lint and nullness checks see them.</description>

  <properties>
    <maven.install.skip>true</maven.install.skip>
    <maven.deploy.skip>true</maven.deploy.skip>
    <maven.source.skip>true</maven.source.skip>
    <maven.javadoc.skip>true</maven.javadoc.skip>
    <!-- A single-file program is in the unnamed package. -->
    <errorprone.args>-Xplugin:ErrorProne -Xep:DefaultPackage:OFF</errorprone.args>
    <nullaway.packages>[A-Z][A-Za-z0-9]*</nullaway.packages>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.ccl4j</groupId>
      <artifactId>ccl4j-mesh</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>io.ccl4j</groupId>
      <artifactId>ccl4j-bindings</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>

  <build>
    <sourceDirectory>${project.basedir}</sourceDirectory>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <configuration>
          <includes>
            <include>*.java</include>
          </includes>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
