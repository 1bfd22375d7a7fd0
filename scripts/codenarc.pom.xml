<!-- What scripts/lint needs to check Groovy. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>flaky-detector</groupId>
  <artifactId>codenarc</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.codenarc</groupId>
      <artifactId>CodeNarc</artifactId>
      <version>3.7.0-groovy-4.0</version>
    </dependency>
  </dependencies>
</project>
