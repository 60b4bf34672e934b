package io.megatrace.export.ndjson;

import java.util.Locale;

/** NCCLTrace's README and its code disagree on how types and times are written. */
public enum Naming {
  /** {@code "ProfileCollStart"}, with Unix microseconds. */
  README,
  /** {@code "profile_coll_start"}, with {@code {"sec":, "nsec":}}. */
  ORIGINAL;

  String type(String readmeName) {
    return this == README
        ? readmeName
        : readmeName.replaceAll("(?<=.)([A-Z])", "_$1").toLowerCase(Locale.ROOT);
  }
}
