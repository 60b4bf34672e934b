package io.megatrace.view.html;

import io.megatrace.diagnose.explain.StepText;
import io.megatrace.diagnose.job.StepSeries;
import io.megatrace.diagnose.job.Steps;
import io.megatrace.text.Text;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** How long the steps took, over the run. */
final class StepsSection {
  private static final int MOST_POINTS = 200;

  private StepsSection() {}

  /** Writes nothing for a run that has no steps. */
  static void write(Html html, Steps steps) {
    steps.series().ifPresent(series -> write(html, steps, series));
  }

  private static void write(Html html, Steps steps, StepSeries series) {
    html.section("steps", "Step time");
    html.lede(
        StepText.of(steps)
            + steps.parts().map(parts -> ": " + StepText.of(parts)).orElse("")
            + ".");
    // The newest rows lie closest together, so they are thinned by step and not by row.
    long span = series.steps() / MOST_POINTS + 1;
    List<Integer> rows =
        IntStream.range(0, series.to())
            .filter(row -> row == 0 || series.step(row) / span != series.step(row - 1) / span)
            .boxed()
            .toList();
    List<List<?>> points =
        rows.stream()
            .<List<?>>map(
                row ->
                    List.of(
                        series.step(row),
                        series.nanos(row) / 1e6,
                        Text.duration(series.nanos(row))))
            .toList();
    html.chart("steps", "A chart of the table below", Map.of("points", points));
    html.aside("Each point is the median of five steps, so a single long step does not show.");
    html.foldedTable(
        "The steps as a table",
        List.of("Step", "Took"),
        rows.stream()
            .map(row -> List.of(Long.toString(series.step(row)), Text.duration(series.nanos(row))))
            .toList());
    html.close();
  }
}
