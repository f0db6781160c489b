<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.ccl4j</groupId>
    <artifactId>ccl4j-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>ccl4j-nccl-backend</artifactId>
  <description>The backend for NVIDIA GPUs.</description>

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
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <environmentVariables>
            <CUDA_VISIBLE_DEVICES>-1</CUDA_VISIBLE_DEVICES>
            <NCCL_SOCKET_IFNAME>lo</NCCL_SOCKET_IFNAME>
            <NCCL_RAS_ENABLE>0</NCCL_RAS_ENABLE>
          </environmentVariables>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
