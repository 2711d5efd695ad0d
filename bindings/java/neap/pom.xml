<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.neap</groupId>
    <artifactId>neap-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>neap</artifactId>

  <name>Neap</name>
  <description>An embedded, ordered key-value engine</description>

  <build>
    <directory>${neap.out}/neap</directory>
    <resources>
      <resource>
        <directory>${neap.out}/native</directory>
        <targetPath>dev/neap</targetPath>
      </resource>
      <resource>
        <directory>../../..</directory>
        <includes>
          <include>LICENSE</include>
        </includes>
        <targetPath>META-INF</targetPath>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <!-- The JVM only prints what it finds, so `make test-java` searches the output. -->
          <argLine>-Xcheck:jni --enable-native-access=ALL-UNNAMED "-XX:ErrorFile=${project.build.directory}/crash.log"</argLine>
          <systemPropertyVariables>
            <neap.version>${project.version}</neap.version>
          </systemPropertyVariables>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-source-plugin</artifactId>
        <configuration>
          <excludeResources>true</excludeResources>
        </configuration>
        <executions>
          <execution>
            <goals>
              <goal>jar-no-fork</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-javadoc-plugin</artifactId>
        <configuration>
          <doclint>all,-missing</doclint>
          <failOnWarnings>true</failOnWarnings>
          <quiet>true</quiet>
        </configuration>
        <executions>
          <execution>
            <goals>
              <goal>jar</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
