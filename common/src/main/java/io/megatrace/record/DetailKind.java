package io.megatrace.record;

import io.megatrace.event.OpKind;
import io.megatrace.event.SpanDetail;

/**
 * The kinds of {@link SpanDetail}, as a row holds them: the numbers in the order of the record's
 * components, from {@link Column#DETAIL} on. The history stores the ordinals, so only append.
 */
public enum DetailKind {
  NONE,
  GROUP_API,
  API,
  COLL,
  KERNEL_CH,
  P2P,
  LAUNCH,
  PROXY_OP,
  PROXY_STEP,
  NET_PLUGIN,
  CE_COLL,
  CE_SYNC,
  CE_BATCH;

  private static final DetailKind[] ALL = values();
  private static final OpKind[] KINDS = OpKind.values();

  /** The texts of a Coll span. Rows share one for each choice that NCCL has. */
  public record Plan(String algorithm, String protocol) {}

  /** The detail of the span that a row starts. */
  static SpanDetail read(EventBatch batch, int row) {
    long[] cells = batch.cells;
    int at = row * Column.WIDTH + Column.DETAIL;
    long first = cells[at];
    long second = cells[at + 1];
    long third = cells[at + 2];
    long fourth = cells[at + 3];
    long fifth = cells[at + 4];
    int sixth = (int) cells[at + 5];
    int seventh = (int) cells[at + 6];
    return switch (ALL[batch.integer(row, Column.DETAIL_KIND)]) {
      case NONE -> SpanDetail.NONE;
      case GROUP_API -> new SpanDetail.GroupApi(first != 0, (int) second);
      case API ->
          new SpanDetail.Api(
              KINDS[(int) first], second, (int) third, (int) fourth, fifth, sixth != 0);
      case COLL ->
          new SpanDetail.Coll(
              KINDS[(int) first],
              second,
              third,
              fourth,
              fifth,
              sixth,
              seventh,
              (int) cells[at + 7],
              (int) cells[at + 8],
              batch.plan(row).algorithm(),
              batch.plan(row).protocol());
      case KERNEL_CH -> new SpanDetail.KernelCh((int) first, second);
      case P2P ->
          new SpanDetail.P2p(KINDS[(int) first], second, third, (int) fourth, (int) fifth, sixth);
      case LAUNCH -> new SpanDetail.Launch(first);
      case PROXY_OP ->
          new SpanDetail.ProxyOp(
              (int) first, (int) second, (int) third, (int) fourth, (int) fifth, sixth != 0);
      case PROXY_STEP -> new SpanDetail.ProxyStep((int) first);
      case NET_PLUGIN -> new SpanDetail.NetPlugin(first);
      case CE_COLL ->
          new SpanDetail.CeColl(
              KINDS[(int) first], second, third, (int) fourth, (int) fifth, sixth, seventh);
      case CE_SYNC -> new SpanDetail.CeSync(first != 0, (int) second);
      case CE_BATCH -> new SpanDetail.CeBatch((int) first, second, third != 0);
    };
  }

  /** Completes the span that was just added. */
  static void write(SpanDetail detail, EventBatch batch) {
    if (detail instanceof SpanDetail.GroupApi group) {
      batch.detail(GROUP_API).put(group.captured()).put(group.depth());
    } else if (detail instanceof SpanDetail.Api api) {
      batch.detail(API).put(api.kind().ordinal()).put(api.count()).put(api.dataType());
      batch.put(api.root()).put(api.stream()).put(api.captured());
    } else if (detail instanceof SpanDetail.Coll coll) {
      batch.detail(COLL).put(coll.kind().ordinal()).put(coll.seq());
      batch.put(coll.sendBuffer()).put(coll.recvBuffer()).put(coll.count()).put(coll.dataType());
      batch.put(coll.root()).put(coll.channels()).put(coll.warps());
      batch.put(new Plan(coll.algorithm(), coll.protocol()));
    } else if (detail instanceof SpanDetail.KernelCh report) {
      batch.detail(KERNEL_CH).put(report.channel()).put(report.timer());
    } else if (detail instanceof SpanDetail.P2p p2p) {
      batch.detail(P2P).put(p2p.kind().ordinal()).put(p2p.buffer()).put(p2p.count());
      batch.put(p2p.dataType()).put(p2p.peer()).put(p2p.channels());
    } else if (detail instanceof SpanDetail.Launch launch) {
      batch.detail(LAUNCH).put(launch.stream());
    } else if (detail instanceof SpanDetail.ProxyOp proxy) {
      batch.detail(PROXY_OP).put(proxy.pid()).put(proxy.channel()).put(proxy.peer());
      batch.put(proxy.steps()).put(proxy.chunkSize()).put(proxy.send());
    } else if (detail instanceof SpanDetail.ProxyStep step) {
      batch.detail(PROXY_STEP).put(step.step());
    } else if (detail instanceof SpanDetail.NetPlugin net) {
      batch.detail(NET_PLUGIN).put(net.pluginId());
    } else if (detail instanceof SpanDetail.CeColl copy) {
      batch.detail(CE_COLL).put(copy.kind().ordinal()).put(copy.seq()).put(copy.count());
      batch.put(copy.dataType()).put(copy.root()).put(copy.batchSize()).put(copy.batches());
    } else if (detail instanceof SpanDetail.CeSync sync) {
      batch.detail(CE_SYNC).put(sync.complete()).put(sync.ranks());
    } else if (detail instanceof SpanDetail.CeBatch copies) {
      batch.detail(CE_BATCH).put(copies.operations()).put(copies.bytes()).put(copies.intraSync());
    } else {
      batch.detail(NONE);
    }
  }
}
