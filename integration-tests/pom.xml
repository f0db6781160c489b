<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.ccl4j</groupId>
    <artifactId>ccl4j-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>ccl4j-integration-tests</artifactId>
  <description>Tests that run ranks as processes, through the all-in-one JAR.</description>

  <properties>
    <maven.install.skip>true</maven.install.skip>
    <maven.deploy.skip>true</maven.deploy.skip>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.ccl4j</groupId>
      <artifactId>ccl4j-cli</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.ccl4j</groupId>
      <artifactId>ccl4j-junit</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.testcontainers</groupId>
      <artifactId>testcontainers</artifactId>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <skipIfEmpty>true</skipIfEmpty>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <executions>
          <!-- The tests run the all-in-one JAR, so they come after packaging. -->
          <execution>
            <id>default-test</id>
            <phase>integration-test</phase>
            <configuration>
              <systemPropertyVariables>
                <ccl4j.all.jar>${project.basedir}/../cli/target/ccl4j-all.jar</ccl4j.all.jar>
                <ccl4j.version>${project.version}</ccl4j.version>
                <ccl4j.maven.repository>${settings.localRepository}</ccl4j.maven.repository>
              </systemPropertyVariables>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- For scripts/record-api. -->
    <profile>
      <id>record-api</id>
      <build>
        <plugins>
          <plugin>
            <groupId>org.codehaus.mojo</groupId>
            <artifactId>exec-maven-plugin</artifactId>
            <executions>
              <execution>
                <phase>package</phase>
                <goals>
                  <goal>java</goal>
                </goals>
                <configuration>
                  <mainClass>io.ccl4j.integration.api.RecordApi</mainClass>
                  <classpathScope>test</classpathScope>
                  <arguments>
                    <argument>${project.basedir}/..</argument>
                  </arguments>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
