package io.megatrace.diagnose.explain;

import io.megatrace.diagnose.job.CommLabel;
import io.megatrace.diagnose.job.CommLabels;
import io.megatrace.event.Operation;
import io.megatrace.text.Text;

/** A communicator in words, the same in every view. */
public final class CommText {
  private CommText() {}

  /** For example {@code r0-7 (ranks 0-7, likely tensor parallel)}. */
  public static String of(CommLabel label) {
    String role = label.role().label();
    return label.name()
        + " ("
        + Words.ranks(label.members())
        + (role.isEmpty() ? "" : ", likely " + role + " parallel")
        + ")";
  }

  /** The same, and the words by which grep finds it in the rank logs. */
  public static String withGroupHash(CommLabel label) {
    return of(label) + ", groupHash " + label.id();
  }

  /** Its name, or its id if it has none. */
  public static String name(CommLabels labels, long id) {
    return labels.of(id).map(CommLabel::name).orElse(Text.hash(id));
  }

  /** An operation's peer or root, as a rank of the job wherever that is known. */
  public static String peer(CommLabels labels, Operation call) {
    return labels
        .jobRank(call.comm(), call.peer())
        .map(String::valueOf)
        .orElse("member " + call.peer());
  }
}
