package io.megatrace.view.html;

import static io.megatrace.evidence.TestStacks.sample;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.Scene;
import io.megatrace.evidence.Stacks;
import org.junit.jupiter.api.Test;

class StackTreeTest {
  @Test
  void sharedFramesStandOnceAndNamesStayText() {
    Scene scene = Scene.started(4, Scene.GPU);
    scene.each(rank -> rank.allReduce(scene.world, 1024).start(), 0, 1, 3).pass(12);
    scene.all(rank -> rank.read(Stacks.TOPIC, sample("step /j/a.py:2", "<module> /j/a.py:9")));
    scene.rank(2).read(Stacks.TOPIC, sample("<script> /j/a.py:5", "<module> /j/a.py:9"));
    Html html = new Html();

    StackTree.write(html, scene.verdict().findings());

    assertThat(html.toString())
        .containsOnlyOnce("&lt;module&gt; (a.py:9)")
        .containsSubsequence("(a.py:9)", "branch fault", "&lt;script&gt; (a.py:5)", "step (a.py:2)")
        .doesNotContain("<script>");
  }
}
