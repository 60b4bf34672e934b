package io.megatrace.sensor.hardware;

import java.util.Locale;

/** The driver, its log and nvidia-smi each spell a device's address differently. */
final class PciAddress {
  private PciAddress() {}

  /** {@code 00000000:3B:00.0} as {@code 0000:3b:00}. */
  static String slot(String address) {
    return address
        .toLowerCase(Locale.ROOT)
        .replaceFirst("^0000(?=\\p{XDigit}{4}:)", "")
        .replaceFirst("\\.\\d$", "");
  }
}
