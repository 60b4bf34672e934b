package io.megatrace.textlog;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Says which communicator each lane is, restoring hashes that were cut from longer copies. */
final class CommNames {
  /** A hash with fewer characters left than this could be any communicator's. */
  private static final int TELLING_LENGTH = 7;

  /** A random 64-bit number is all but never written shorter than this. */
  private static final int RANDOM_LENGTH = 15;

  /**
   * A communicator as one rank's lines show it.
   *
   * @param id the groupHash; a made-up one if that was never whole; the stream if not {@code named}
   * @param label what is known of a hash that was never whole, else empty
   */
  record Name(long id, boolean named, String label) {}

  private final NavigableSet<String> all = new TreeSet<>();
  private final Set<String> whole = new HashSet<>();

  private CommNames(List<RankLog> logs) {
    for (RankLog log : logs) {
      for (StreamAndHash lane : log.lanes) {
        all.add(lane.hash());
        if (!lane.cut()) {
          whole.add(lane.hash());
        }
      }
    }
  }

  /** For each rank, the name of each of its lanes. */
  static List<List<Name>> of(List<RankLog> logs) {
    CommNames names = new CommNames(logs);
    List<List<Name>> named = new ArrayList<>();
    for (RankLog log : logs) {
      Optional<List<Name>> lanes = names.resolve(log);
      if (lanes.isEmpty()) {
        return logs.stream().map(CommNames::byStream).toList();
      }
      named.add(lanes.get());
    }
    return logs.size() == 1 || anyShared(named) ? named : unnamed(named);
  }

  private static List<Name> byStream(RankLog log) {
    return log.lanes.stream().map(lane -> new Name(lane.stream(), false, "")).toList();
  }

  /** Built against another NCCL, the original logs some other field, such as an address. */
  private static boolean anyShared(List<List<Name>> ranks) {
    Set<Name> seen = new HashSet<>();
    return ranks.stream()
        .flatMap(lanes -> lanes.stream().distinct())
        .anyMatch(name -> name.named() && !seen.add(name));
  }

  private static List<List<Name>> unnamed(List<List<Name>> named) {
    return named.stream()
        .map(lanes -> lanes.stream().map(name -> new Name(name.id(), false, "")).toList())
        .toList();
  }

  /** Empty if a cut left too little to tell the rank's communicators apart. */
  private Optional<List<Name>> resolve(RankLog log) {
    Map<Long, NavigableSet<String>> byStream = new HashMap<>();
    for (StreamAndHash lane : log.lanes) {
      byStream.computeIfAbsent(lane.stream(), stream -> new TreeSet<>()).add(lane.hash());
    }
    List<Name> names = new ArrayList<>();
    for (StreamAndHash lane : log.lanes) {
      Optional<String> hash = restore(lane, byStream.get(lane.stream()));
      if (hash.isEmpty()) {
        return Optional.empty();
      }
      names.add(name(hash.get(), lane.stream()));
    }
    return Optional.of(names);
  }

  private Optional<String> restore(StreamAndHash lane, NavigableSet<String> onStream) {
    String hash = lane.hash();
    Optional<String> longest = longest(hash, onStream);
    if (!lane.cut()) {
      // A writer that was killed and started again leaves a cut hash in the middle of a file.
      return longest
          .filter(text -> !hash.isEmpty() && text.length() >= RANDOM_LENGTH)
          .map(text -> longest(text, all).orElse(text))
          .or(() -> Optional.of(hash));
    }
    if (!hash.isEmpty() && whole.contains(hash) && hash.length() < RANDOM_LENGTH) {
      return Optional.of(hash);
    }
    return longest.flatMap(
        text -> {
          if (text.length() >= TELLING_LENGTH) {
            return longest(text, all);
          }
          return Optional.of(text).filter(whole::contains);
        });
  }

  /** The longest text that starts with {@code prefix}, unless two of them part ways. */
  private static Optional<String> longest(String prefix, NavigableSet<String> texts) {
    String longest = prefix;
    for (String text : texts.subSet(prefix, prefix + Character.MAX_VALUE)) {
      if (!text.startsWith(longest)) {
        return Optional.empty();
      }
      longest = text;
    }
    return Optional.of(longest);
  }

  private Name name(String hash, long stream) {
    long value = value(hash);
    if (value == 0) {
      return new Name(stream, false, "");
    }
    boolean noRoomForMore = hash.length() >= (hash.startsWith("-") ? 20 : 19);
    if (whole.contains(hash) || noRoomForMore) {
      return new Name(value, true, "");
    }
    return new Name(Mixer.of(value, hash.length()), true, "groupHash " + hash + "...");
  }

  /** The hash's value, or 0 if it is no number. */
  private static long value(String hash) {
    try {
      if (hash.startsWith("0x") || hash.startsWith("0X")) {
        return Long.parseUnsignedLong(hash.substring(2), 16);
      }
      return hash.startsWith("-") ? Long.parseLong(hash) : Long.parseUnsignedLong(hash);
    } catch (NumberFormatException e) {
      return 0;
    }
  }
}
