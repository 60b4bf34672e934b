package io.megatrace.metrics;

import java.net.InetSocketAddress;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parses where metrics are served. */
public final class ListenAddress {
  private static final Pattern FORM =
      Pattern.compile("(?:(?:\\[([^\\]]+)]|([^:\\[\\]]+))?:)?(\\d{1,5})");
  private static final int MAX_PORT = 65_535;

  private ListenAddress() {}

  /**
   * Takes {@code [HOST:]PORT}. Without a host it is loopback, so nothing is exposed by accident.
   */
  public static InetSocketAddress parse(String text) {
    Matcher matcher = FORM.matcher(text);
    int port = matcher.matches() ? Integer.parseInt(matcher.group(3)) : 0;
    if (port < 1 || port > MAX_PORT) {
      throw new IllegalArgumentException(
          "'" + text + "' is no address for metrics: give PORT or HOST:PORT, such as 9464");
    }
    String host = matcher.group(1) != null ? matcher.group(1) : matcher.group(2);
    return new InetSocketAddress(host == null ? "127.0.0.1" : host, port);
  }
}
