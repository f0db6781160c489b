<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.ccl4j</groupId>
    <artifactId>ccl4j-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>ccl4j-emulator</artifactId>
  <description>C stand-ins for the vendors' libraries, for tests without the hardware.</description>

  <properties>
    <native.tests.skip>${skipTests}</native.tests.skip>
  </properties>

  <build>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
        <configuration>
          <executable>sh</executable>
        </configuration>
        <executions>
          <execution>
            <id>native-libraries</id>
            <phase>generate-resources</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <commandlineArgs>build.sh libraries</commandlineArgs>
            </configuration>
          </execution>
          <execution>
            <id>native-tests</id>
            <phase>test</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <commandlineArgs>build.sh test</commandlineArgs>
              <skip>${native.tests.skip}</skip>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <environmentVariables>
            <ASCEND_COREDUMP_SIGNAL>none</ASCEND_COREDUMP_SIGNAL>
            <CCL4J_EMULATOR_LOG>${project.build.directory}/calls.log</CCL4J_EMULATOR_LOG>
          </environmentVariables>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
