package io.megatrace.view.html;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;
import java.util.Properties;

/** Wraps a report's body with its style, its scripts and a policy that allows nothing else. */
final class Page {
  private static final String TEMPLATE =
      """
      <!DOCTYPE html>
      <html lang="en">
      <head>
      <meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; \
      form-action 'none'; style-src %s; script-src %s %s">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      %s
      <style>%s</style>
      </head>
      <body>
      %s
      <footer><details><summary>Charts are drawn by Apache ECharts, under its licence</summary>
      <pre>%s</pre></details></footer>
      <script>%s</script>
      <script>%s</script>
      </body>
      </html>
      """;

  private Page() {}

  static String render(String title, Html body) throws IOException {
    String webjar = webjar();
    String style = resource("report.css");
    String library = resource(webjar + "dist/echarts.min.js");
    String script = resource("report.js");
    Html licences = new Html();
    for (String name : new String[] {"NOTICE", "LICENSE", "licenses/LICENSE-d3"}) {
      resource(webjar + name).lines().forEach(line -> licences.text(line).newline());
    }
    return TEMPLATE.formatted(
        hash(style),
        hash(library),
        hash(script),
        new Html().element("title", title),
        style,
        body,
        licences,
        library,
        script);
  }

  /** The chart library's folder in its jar, whichever version the build pinned. */
  private static String webjar() throws IOException {
    Properties pom = new Properties();
    try (InputStream in = open("/META-INF/maven/org.webjars.npm/echarts/pom.properties")) {
      pom.load(in);
    }
    return "/META-INF/resources/webjars/echarts/" + pom.getProperty("version") + "/";
  }

  /** A browser hashes a script after it has turned every line ending into a line feed. */
  private static String resource(String name) throws IOException {
    try (InputStream in = open(name)) {
      return new String(in.readAllBytes(), StandardCharsets.UTF_8).replace("\r\n", "\n");
    }
  }

  private static InputStream open(String name) throws IOException {
    InputStream in = Page.class.getResourceAsStream(name);
    if (in == null) {
      throw new IOException("this installation lacks " + name + ", which the report embeds");
    }
    return in;
  }

  private static String hash(String source) {
    try {
      byte[] digest =
          MessageDigest.getInstance("SHA-256").digest(source.getBytes(StandardCharsets.UTF_8));
      return "'sha256-" + Base64.getEncoder().encodeToString(digest) + "'";
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("every Java runtime has SHA-256", e);
    }
  }
}
