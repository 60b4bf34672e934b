package io.megatrace.view;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** Headless Chromium, driven through a ChromeDriver of its own. */
public final class Browser implements AutoCloseable {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Pattern STARTED = Pattern.compile("successfully on port (\\d+)\\.");

  private final HttpClient http = HttpClient.newHttpClient();
  private final Process driver;
  private String address;

  /** Starts one that keeps its files in {@code scratch}. */
  public Browser(Path scratch) throws Exception {
    Path chromium = Programs.require("chromium", "chromium-browser");
    Path log = scratch.resolve("chromedriver.log");
    ProcessBuilder builder =
        new ProcessBuilder(Programs.require("chromedriver").toString(), "--port=0");
    builder.environment().put("TMPDIR", scratch.toString());
    driver = builder.redirectErrorStream(true).redirectOutput(log.toFile()).start();
    try {
      String said = Programs.await(() -> Files.readString(log), STARTED.asPredicate());
      String port = STARTED.matcher(said).results().findFirst().orElseThrow().group(1);
      address = "http://127.0.0.1:" + port + "/session";
      Map<String, Object> wanted =
          Map.of(
              "goog:chromeOptions", Map.of("binary", chromium.toString(), "args", flags(scratch)),
              "goog:loggingPrefs", Map.of("browser", "ALL", "performance", "ALL"));
      JsonNode session = post("", Map.of("capabilities", Map.of("alwaysMatch", wanted)));
      address += "/" + session.get("sessionId").asText();
    } catch (Exception | AssertionError e) {
      close();
      throw e;
    }
  }

  private static List<String> flags(Path scratch) {
    List<String> flags =
        new ArrayList<>(
            List.of(
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--disable-dev-shm-usage",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--window-size=1200,900",
                "--user-data-dir=" + scratch.resolve("profile")));
    if (System.getProperty("user.name").equals("root")) {
      flags.add("--no-sandbox");
    }
    return flags;
  }

  /** Opens a file and returns once it has loaded. */
  public void open(Path page) throws IOException {
    post("/url", Map.of("url", "about:blank"));
    log("browser");
    log("performance");
    post("/url", Map.of("url", page.toUri().toString()));
  }

  /** Tells pages that the user prefers {@code light} or {@code dark}. */
  public void prefer(String scheme) throws IOException {
    Map<String, String> feature = Map.of("name", "prefers-color-scheme", "value", scheme);
    devTools("Emulation.setEmulatedMedia", Map.of("features", List.of(feature)));
  }

  /** The value of a JavaScript expression in the open page. */
  public JsonNode evaluate(String expression) throws IOException {
    return post("/execute/sync", Map.of("script", "return " + expression, "args", List.of()));
  }

  /** What the page has put on the console, which includes errors and breaches of its policy. */
  public List<String> console() throws IOException {
    return log("browser");
  }

  /** The address of everything that the page has asked for, itself included. */
  public List<String> requests() throws IOException {
    List<String> urls = new ArrayList<>();
    for (String entry : log("performance")) {
      JsonNode message = JSON.readTree(entry).get("message");
      if (message.get("method").asText().equals("Network.requestWillBeSent")) {
        urls.add(message.at("/params/request/url").asText());
      }
    }
    return urls;
  }

  /** A PNG of the whole page. */
  public byte[] screenshot() throws IOException {
    JsonNode shot = devTools("Page.captureScreenshot", Map.of("captureBeyondViewport", true));
    return Base64.getDecoder().decode(shot.get("data").asText());
  }

  private List<String> log(String type) throws IOException {
    return post("/se/log", Map.of("type", type)).findValuesAsText("message");
  }

  private JsonNode devTools(String command, Map<String, Object> parameters) throws IOException {
    return post("/goog/cdp/execute", Map.of("cmd", command, "params", parameters));
  }

  private JsonNode post(String path, Object body) throws IOException {
    HttpRequest request =
        HttpRequest.newBuilder(URI.create(address + path))
            .version(HttpClient.Version.HTTP_1_1)
            .timeout(Duration.ofMinutes(3))
            .POST(HttpRequest.BodyPublishers.ofString(JSON.writeValueAsString(body)))
            .build();
    try {
      HttpResponse<String> response = http.send(request, HttpResponse.BodyHandlers.ofString());
      if (response.statusCode() != 200) {
        throw new IOException(path + ": " + response.body());
      }
      return JSON.readTree(response.body()).get("value");
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException(path);
    }
  }

  @Override
  public void close() {
    List<ProcessHandle> browser = driver.descendants().toList();
    browser.forEach(ProcessHandle::destroyForcibly);
    driver.destroyForcibly().onExit().join();
  }
}
