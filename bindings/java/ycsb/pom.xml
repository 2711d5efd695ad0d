<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.neap</groupId>
    <artifactId>neap-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>neap-ycsb</artifactId>

  <name>Neap under YCSB</name>

  <dependencies>
    <dependency>
      <groupId>dev.neap</groupId>
      <artifactId>neap</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>site.ycsb</groupId>
      <artifactId>core</artifactId>
      <version>0.17.0</version>
    </dependency>
  </dependencies>

  <build>
    <directory>${neap.out}/ycsb</directory>
  </build>
</project>
