package io.megatrace.queue;

import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.Comparator;

/** This node's address, from its interfaces. A name lookup could hang. */
final class HostAddress {
  private static final String ADDRESS = find();

  private HostAddress() {}

  /** The first address beyond loopback, IPv4 if there is one; or empty. */
  static String get() {
    return ADDRESS;
  }

  private static String find() {
    try {
      return NetworkInterface.networkInterfaces()
          .sorted(Comparator.comparingInt(NetworkInterface::getIndex))
          .flatMap(NetworkInterface::inetAddresses)
          .filter(address -> !address.isLoopbackAddress() && !address.isLinkLocalAddress())
          .min(Comparator.comparing(address -> !(address instanceof Inet4Address)))
          .map(InetAddress::getHostAddress)
          .orElse("");
    } catch (SocketException e) {
      return "";
    }
  }
}
