package io.megatrace.record;

/** The cells of an {@link EventBatch}'s row. Each is named after the field of the event. */
public final class Column {
  // Of every row. One that holds its event whole has no id.
  static final int TYPE = 0;
  public static final int TIME = 1;
  public static final int ID = 2;

  // Of an operation and of a span's start.
  public static final int THREAD = 3;
  public static final int COMM = 4;

  // Of an operation.
  public static final int KIND = 5;
  public static final int OP_COUNT = 6;
  public static final int SEQUENCE = 7;
  public static final int COUNT = 8;
  public static final int DATA_TYPE = 9;
  public static final int REDUCTION = 10;
  public static final int PEER = 11;
  public static final int STREAM = 12;
  public static final int SEND_BUFFER = 13;
  public static final int RECV_BUFFER = 14;
  public static final int GROUP = 15;
  public static final int FLAGS = 16;

  // Of a return.
  public static final int RESULT = 3;

  // Of a span's state.
  public static final int STATE = 3;
  public static final int VALUE = 4;

  // Of a span's start.
  public static final int PARENT = 5;
  public static final int OPERATION_ID = 6;
  public static final int SPAN_TYPE = 7;
  public static final int DETAIL_KIND = 8;

  /** The first of the detail's numbers, which {@link DetailKind} lays out. */
  public static final int DETAIL = 9;

  /** The cells of a row. The longest is the start of a Coll span. */
  static final int WIDTH = 18;

  private Column() {}
}
