package io.megatrace.evidence;

import java.util.List;

/**
 * The errors that NVIDIA's driver has put in the kernel's log since a rank began. Only their
 * numbers are kept, as the text can name other users' programs.
 *
 * @param unreadable why the log could not be read the last time, or empty
 * @param after the rank's start on the log's own clock, in seconds; 0 until the log has been read
 * @param errors in the order of their first lines, without repeats
 */
public record XidErrors(String unreadable, double after, List<Xid> errors) {
  /** Those of the rank's GPU and of its host's NVSwitches. */
  public static final Topic<XidErrors> TOPIC = new Topic<>("xid", XidErrors.class, 1);

  /**
   * One kind of error on one device.
   *
   * @param pci the device's domain, bus and slot, such as {@code 0000:3b:00}
   * @param nvswitch whether it is a switch's SXid, whose numbers mean other things
   * @param time about when it was last logged, in Unix nanoseconds
   */
  public record Xid(String pci, boolean nvswitch, int code, long time) {}
}
