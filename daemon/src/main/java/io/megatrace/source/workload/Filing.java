package io.megatrace.source.workload;

import io.megatrace.state.NodeState;
import java.util.List;

/**
 * States that were put together by what launchers said, before all communicators were known: a
 * run's folder, or a job on a Kafka topic. It may hold a part of a workload, or parts of several.
 */
public interface Filing {
  /** The folder's or job's name. */
  String name();

  /** The newest state of each of its nodes. */
  List<NodeState> nodes();
}
