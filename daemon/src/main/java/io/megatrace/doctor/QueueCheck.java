package io.megatrace.doctor;

import io.megatrace.queue.QueueSurvey;
import io.megatrace.store.file.Failures;
import io.megatrace.text.Text;
import java.io.IOException;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The queue directory must be the user's alone, with room for a node's rings. */
final class QueueCheck implements Check {
  private static final int RANKS = 8;
  private static final long DEFAULT_RING = 32L << 20;

  /** The library never takes this last part of a file system, or half of a small one. */
  private static final long LEFT_FREE = 256L << 20;

  private static final Pattern SIZE = Pattern.compile("(\\d{1,15})(?:([KMGT])(?:I?B)?|B)?");

  @Override
  public String subject() {
    return "queue";
  }

  @Override
  public List<Result> examine(Site site) throws IOException {
    Path queues = site.queues();
    Path existing = Site.nearestExisting(queues);
    String elsewhere = "set MEGATRACE_QUEUE_DIR to a new directory on a local file system";
    if (existing.equals(queues)) {
      try {
        QueueSurvey.requirePrivate(queues);
      } catch (IOException refusal) {
        return fail(Failures.describe(refusal), "make it yours with mode 700, or " + elsewhere);
      }
    }
    if (!Files.isDirectory(existing) || !Files.isWritable(existing)) {
      return fail("nothing can be made in " + existing, elsewhere);
    }
    return judgeSpace(site, Files.getFileStore(existing), elsewhere);
  }

  private List<Result> judgeSpace(Site site, FileStore store, String elsewhere) throws IOException {
    long room = store.getUsableSpace() - Math.min(LEFT_FREE, store.getTotalSpace() / 2);
    long ring = ringSize(site);
    String finding = site.queues() + " has " + Text.bytes(Math.max(0, room)) + " to spare";
    String enlarge = "free or enlarge it (docker run --shm-size 1g), or " + elsewhere;
    if (room <= 0) {
      return fail(finding, enlarge);
    } else if (room / RANKS < ring) {
      return warn(
          finding + ", less than " + RANKS + " ranks' queues of " + Text.bytes(ring),
          "lower MEGATRACE_RING_SIZE, or " + enlarge);
    } else if (store.type().matches("nfs.*|lustre|gpfs|cifs|ceph|beegfs|wekafs")) {
      return warn(site.queues() + " is on " + store.type() + ", which nodes share", elsewhere);
    }
    return ok(finding);
  }

  private static long ringSize(Site site) {
    String text = site.variable("MEGATRACE_RING_SIZE").orElse("").toUpperCase(Locale.ROOT);
    Matcher size = SIZE.matcher(text);
    if (!size.matches()) {
      return DEFAULT_RING;
    }
    int power = size.group(2) == null ? 0 : "KMGT".indexOf(size.group(2)) + 1;
    return (long) Math.scalb(Double.parseDouble(size.group(1)), 10 * power);
  }
}
