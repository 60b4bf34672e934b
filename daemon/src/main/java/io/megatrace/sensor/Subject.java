package io.megatrace.sensor;

import io.megatrace.event.JobSettings;
import io.megatrace.event.RankInfo;
import io.megatrace.evidence.Reading;
import java.nio.file.Path;
import java.util.Optional;

/**
 * A rank that is to be read, at one moment. Times are Unix nanoseconds.
 *
 * @param info its GPU may be unknown at the start
 * @param queue its process's queue, by which the process is told from another with its pid
 * @param quietSince its last progress
 */
public record Subject(RankInfo info, JobSettings settings, Path queue, long now, long quietSince) {
  /** The value of an earlier reading, if the rank has made no progress since. */
  <T> Optional<T> inThisSpell(Optional<Reading<T>> earlier) {
    return earlier.filter(reading -> reading.quietSince() == quietSince).map(Reading::value);
  }
}
