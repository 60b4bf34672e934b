package io.megatrace.export.eventtext;

import io.megatrace.event.DataTypes;
import io.megatrace.event.OpKind;
import io.megatrace.event.SpanDetail;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanType;
import io.megatrace.text.Text;

/** How a span is named on each of its lines, and what its first line adds. */
final class Labels {
  private Labels() {}

  static String label(SpanStart span) {
    SpanDetail detail = span.detail();
    if (detail instanceof SpanDetail.Api api) {
      return function(span.type() == SpanType.P2P_API ? "P2P" : "Collective", api.kind());
    } else if (detail instanceof SpanDetail.Coll coll) {
      return function("Coll Exec", coll.kind());
    } else if (detail instanceof SpanDetail.P2p p2p) {
      return function("P2P Exec", p2p.kind());
    } else if (detail instanceof SpanDetail.CeColl coll) {
      return function("CeColl", coll.kind());
    }
    return span.type() == SpanType.GROUP_API ? "GroupAPI" : span.type().label();
  }

  static void appendDetail(StringBuilder line, SpanStart span) {
    SpanDetail detail = span.detail();
    if (detail instanceof SpanDetail.Api api) {
      line.append("(count=").append(Long.toUnsignedString(api.count()));
      line.append(", dtype=").append(DataTypes.name(api.dataType()));
      line.append(span.type() == SpanType.P2P_API ? "" : ", root=" + api.root()).append(')');
    } else if (detail instanceof SpanDetail.Coll coll) {
      line.append("(seq=").append(coll.seq());
      line.append(", algo=").append(Text.printable(coll.algorithm()));
      line.append(", proto=").append(Text.printable(coll.protocol()));
      line.append(", channels=").append(coll.channels()).append(')');
    } else if (detail instanceof SpanDetail.P2p p2p) {
      line.append("(peer=").append(p2p.peer());
      line.append(", channels=").append(p2p.channels()).append(')');
    } else if (detail instanceof SpanDetail.GroupApi group) {
      line.append(" (depth=").append(group.depth()).append(')');
    } else if (detail instanceof SpanDetail.ProxyOp proxy) {
      line.append(": channel=").append(proxy.channel()).append(", peer=").append(proxy.peer());
      line.append(", steps=").append(proxy.steps()).append(", send=").append(proxy.send() ? 1 : 0);
    } else if (detail instanceof SpanDetail.KernelCh kernel) {
      line.append(": channel=").append(kernel.channel());
    } else if (detail instanceof SpanDetail.ProxyStep step) {
      line.append(": step=").append(step.step());
    } else if (detail instanceof SpanDetail.CeColl coll) {
      line.append("(seq=").append(coll.seq()).append(", count=").append(coll.count()).append(')');
    }
  }

  private static String function(String label, OpKind kind) {
    return label + ": nccl" + kind.label();
  }
}
