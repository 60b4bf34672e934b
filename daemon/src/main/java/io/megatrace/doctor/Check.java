package io.megatrace.doctor;

import java.io.IOException;
import java.util.List;

/** One subject of {@code megatrace doctor}. */
interface Check {
  String subject();

  List<Result> examine(Site site) throws IOException, InterruptedException;

  default List<Result> ok(String finding) {
    return List.of(new Result(subject(), Result.Level.OK, finding, ""));
  }

  default List<Result> warn(String finding, String fix) {
    return List.of(new Result(subject(), Result.Level.WARN, finding, fix));
  }

  default List<Result> fail(String finding, String fix) {
    return List.of(new Result(subject(), Result.Level.FAIL, finding, fix));
  }
}
