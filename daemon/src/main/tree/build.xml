<?xml version="1.0" encoding="UTF-8"?>
<!-- Lays out all of the installable tree but the C libraries. Maven calls this from daemon/. -->
<project name="tree" default="tree">
  <property name="jars" location="${build}/dependency"/>
  <property name="java" location="${home}/lib/java"/>
  <property name="share" location="${home}/share"/>

  <target name="tree" depends="commands,jars,runtime,documents,completion"/>

  <target name="commands">
    <copy todir="${home}/bin" overwrite="true"><fileset dir="src/main/bin"/></copy>
    <copy todir="${home}/libexec" overwrite="true"><fileset dir="src/main/libexec"/></copy>
    <chmod dir="${home}" includes="bin/*,libexec/*" perm="755"/>
  </target>

  <macrodef name="trim">
    <attribute name="jar"/>
    <element name="patterns" implicit="true"/>
    <sequential>
      <local name="name"/>
      <pathconvert property="name">
        <fileset dir="${jars}" includes="@{jar}-*.jar"/>
        <flattenmapper/>
      </pathconvert>
      <zip destfile="${java}/${name}" filesonly="true">
        <zipfileset src="${jars}/${name}"><patterns/></zipfileset>
      </zip>
    </sequential>
  </macrodef>

  <!-- The native libraries that stay are those for Linux on x86-64 and aarch64. -->
  <target name="jars">
    <copy file="${build}/megatrace.jar" todir="${java}" overwrite="true"/>
    <copy file="src/main/tree/jvm.options" todir="${java}" overwrite="true"/>
    <copy todir="${java}" granularity="0">
      <fileset dir="${jars}" excludes="echarts-*,zstd-jni-*,snappy-java-*"/>
    </copy>
    <trim jar="echarts">
      <include name="META-INF/maven/**"/>
      <include name="**/dist/echarts.min.js"/>
      <include name="**/LICENSE*"/>
      <include name="**/NOTICE"/>
    </trim>
    <trim jar="zstd-jni">
      <include name="META-INF/**"/>
      <include name="**/*.class"/>
      <include name="linux/amd64/*"/>
      <include name="linux/aarch64/*"/>
    </trim>
    <trim jar="snappy-java">
      <include name="META-INF/**"/>
      <include name="org/xerial/snappy/*"/>
      <include name="**/*.class"/>
      <include name="**/Linux/x86_64/*"/>
      <include name="**/Linux/aarch64/*"/>
    </trim>
    <!-- Left in their jars, they would need a /tmp that has room and allows programs. -->
    <unzip dest="${java}/native" overwrite="false">
      <fileset dir="${jars}" includes="zstd-jni-*.jar"/>
      <patternset includes="linux/amd64/*.so,linux/aarch64/*.so"/>
      <globmapper from="linux/*" to="*"/>
    </unzip>
    <unzip dest="${java}/native" overwrite="false">
      <fileset dir="${jars}" includes="snappy-java-*.jar"/>
      <patternset includes="**/Linux/x86_64/*.so,**/Linux/aarch64/*.so"/>
      <firstmatchmapper>
        <globmapper from="org/xerial/snappy/native/Linux/x86_64/*" to="amd64/*"/>
        <globmapper from="org/xerial/snappy/native/Linux/*" to="*"/>
      </firstmatchmapper>
    </unzip>
  </target>

  <target name="runtime">
    <exec executable="sh" failonerror="true">
      <arg file="src/main/tree/link-runtime"/>
      <arg file="${java.home}"/>
      <arg file="${home}/runtime"/>
    </exec>
  </target>

  <target name="documents">
    <sync todir="${share}/megatrace/deploy"><fileset dir="deploy" excludes="**/*.test.yml"/></sync>
    <chmod dir="${share}/megatrace/deploy" includes="**/*.sh" perm="755"/>
    <sync todir="${share}/doc/megatrace"><fileset dir=".." includes="README.md,docs/**"/></sync>
  </target>

  <target name="completion">
    <property name="completions" location="${share}/bash-completion/completions"/>
    <mkdir dir="${completions}"/>
    <exec executable="${home}/bin/megatrace" output="${completions}/megatrace" logError="true" failonerror="true">
      <arg value="completion"/>
    </exec>
  </target>
</project>
