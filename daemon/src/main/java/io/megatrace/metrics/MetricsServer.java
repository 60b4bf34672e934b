package io.megatrace.metrics;

import com.sun.net.httpserver.HttpExchange;
import io.prometheus.metrics.exporter.httpserver.HTTPServer;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.Optional;
import java.util.function.Supplier;

/** Serves {@code /metrics}, and {@code /-/healthy}, which answers 200 or 503 with the reason. */
final class MetricsServer implements Closeable {
  private final HTTPServer server;

  /** {@code trouble} says why the process is unwell, if it is. Both are called on other threads. */
  MetricsServer(
      InetSocketAddress address, MultiCollector metrics, Supplier<Optional<String>> trouble)
      throws IOException {
    String failure = "cannot serve metrics on " + address.getHostString() + ":" + address.getPort();
    if (address.isUnresolved()) {
      throw new IOException(failure + ": the host is not known");
    }
    // Without a limit, a few clients that never finish their requests take every thread.
    System.getProperties().putIfAbsent("sun.net.httpserver.maxReqTime", "10");
    PrometheusRegistry registry = new PrometheusRegistry();
    registry.register(metrics);
    try {
      server =
          HTTPServer.builder()
              .inetAddress(address.getAddress())
              .port(address.getPort())
              .registry(registry)
              .registerHealthHandler(false)
              .defaultHandler(exchange -> answer(exchange, trouble))
              .buildAndStart();
    } catch (IOException e) {
      throw new IOException(failure + ": " + e.getMessage(), e);
    }
  }

  @Override
  public void close() {
    server.close();
  }

  private static void answer(HttpExchange exchange, Supplier<Optional<String>> trouble)
      throws IOException {
    try (exchange) {
      if (exchange.getRequestURI().getPath().equals("/-/healthy")) {
        Optional<String> reason = trouble.get();
        send(exchange, reason.isEmpty() ? 200 : 503, reason.orElse("healthy"));
      } else {
        send(exchange, 404, "Try /metrics or /-/healthy.");
      }
    }
  }

  private static void send(HttpExchange exchange, int status, String text) throws IOException {
    byte[] body = (text + "\n").getBytes(StandardCharsets.UTF_8);
    boolean head = exchange.getRequestMethod().equals("HEAD");
    exchange.getResponseHeaders().set("Content-Type", "text/plain; charset=utf-8");
    exchange.sendResponseHeaders(status, head ? -1 : body.length);
    if (!head) {
      exchange.getResponseBody().write(body);
    }
  }
}
