<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.ccl4j</groupId>
    <artifactId>ccl4j-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>ccl4j-benchmarks</artifactId>
  <description>Benchmarks, and the programs that do the same work on ccl4j's peers.</description>

  <properties>
    <jmh.version>1.37</jmh.version>
    <javacpp.sources>**/JavaCppCalls.java</javacpp.sources>
    <maven.install.skip>true</maven.install.skip>
    <maven.deploy.skip>true</maven.deploy.skip>
    <maven.source.skip>true</maven.source.skip>
    <maven.javadoc.skip>true</maven.javadoc.skip>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.ccl4j</groupId>
      <artifactId>ccl4j-cli</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>io.ccl4j</groupId>
      <artifactId>ccl4j-nccl-backend</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>info.picocli</groupId>
      <artifactId>picocli</artifactId>
    </dependency>
    <dependency>
      <groupId>org.openjdk.jmh</groupId>
      <artifactId>jmh-core</artifactId>
      <version>${jmh.version}</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <configuration>
          <excludes>
            <exclude>${javacpp.sources}</exclude>
          </excludes>
          <!-- A folder of this name is left out of the lint. -->
          <generatedSourcesDirectory>${project.build.directory}/generated/jmh</generatedSourcesDirectory>
          <annotationProcessorPaths combine.children="append">
            <path>
              <groupId>org.openjdk.jmh</groupId>
              <artifactId>jmh-generator-annprocess</artifactId>
              <version>${jmh.version}</version>
            </path>
          </annotationProcessorPaths>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- For scripts/compare and scripts/jmh: adds JavaCPP, and writes the class path to target/class-path. -->
    <profile>
      <id>measure</id>
      <properties>
        <javacpp.sources>none</javacpp.sources>
        <javacpp.cuda.version>13.3-9.25-1.5.14</javacpp.cuda.version>
        <javacpp.platform>linux-x86_64</javacpp.platform>
      </properties>
      <dependencies>
        <dependency>
          <groupId>org.bytedeco</groupId>
          <artifactId>cuda</artifactId>
          <version>${javacpp.cuda.version}</version>
        </dependency>
        <dependency>
          <groupId>org.bytedeco</groupId>
          <artifactId>cuda</artifactId>
          <version>${javacpp.cuda.version}</version>
          <classifier>${javacpp.platform}</classifier>
        </dependency>
      </dependencies>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-dependency-plugin</artifactId>
            <version>3.9.0</version>
            <executions>
              <execution>
                <phase>compile</phase>
                <goals>
                  <goal>build-classpath</goal>
                </goals>
                <configuration>
                  <includeScope>runtime</includeScope>
                  <outputFile>${project.build.directory}/class-path</outputFile>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
