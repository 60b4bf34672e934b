package io.megatrace.service;

import io.megatrace.event.CommBegin;
import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.RankInfo;

/** The first of a rank's largest communicators. If it spans the job, it tells that job apart. */
record World(long comm, int size) {
  static final World UNKNOWN = new World(0, 0);

  World after(Event event) {
    if (event instanceof CommBegin begin && begin.size() > size) {
      return new World(begin.comm(), begin.size());
    }
    if (event instanceof CommReady ready && ready.size() > size) {
      return new World(ready.comm(), ready.size());
    }
    return this;
  }

  /** The communicator's id if every rank of the job is known to share it, else 0. */
  long sharedBy(RankInfo rank) {
    return size == rank.worldSize() ? comm : 0;
  }
}
