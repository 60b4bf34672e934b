package io.megatrace.export.timeline;

import java.util.ArrayList;
import java.util.List;

/** A named row of one rank, which grows further lanes for slices that overlap without nesting. */
final class Track {
  /** What a track shows. Tracks appear in this order. */
  enum Kind {
    FINDING("finding", 1),
    LOSS("loss", 1),
    ANNOTATION("annotation", Kind.NESTED),
    HOST("host", Kind.NESTED),
    LAUNCH("launch", Kind.NESTED),
    GPU("gpu", 1),
    QUEUE("gpu", Kind.NESTED),
    PROXY("proxy", 1);

    /** Well under the depth at which Perfetto begins to drop slices. */
    private static final int NESTED = 32;

    final String category;
    final int maxDepth;

    Kind(String category, int maxDepth) {
      this.category = category;
      this.maxDepth = maxDepth;
    }
  }

  final int rank;
  final Kind kind;
  final String name;

  /** Its place among the rank's tracks of the same kind. */
  final int order;

  /** The trace's thread id of each lane. */
  final List<Integer> tids = new ArrayList<>();

  private final List<SliceRow> lanes = new ArrayList<>();

  Track(int rank, Kind kind, String name, int order) {
    this.rank = rank;
    this.kind = kind;
    this.name = name;
    this.order = order;
  }

  /** The first lane that takes the slice, which may be a new one. */
  int place(long start, long end) {
    for (int lane = 0; ; lane++) {
      if (lane == lanes.size()) {
        lanes.add(new SliceRow(kind.maxDepth));
      }
      if (lanes.get(lane).admit(start, end)) {
        return lane;
      }
    }
  }
}
