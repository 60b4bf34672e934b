package io.megatrace.dump;

import java.util.Arrays;
import java.util.List;
import net.razorvine.pickle.PickleException;
import net.razorvine.pickle.UnpickleStack;

/**
 * The unpickler's stack. It knows where its marks are, so it hands over a container's items in one
 * copy, where the library's own would move each item three times.
 */
final class PickleStack extends UnpickleStack {
  private static final long serialVersionUID = 1;

  private final int[] marks = new int[DumpLimits.MAX_DEPTH];
  private transient Object[] items = new Object[256];
  private int size;
  private int depth;

  /** How many containers are open. */
  int depth() {
    return depth;
  }

  /** Removes the items after the last mark, and the mark. */
  Object[] popToMark() {
    int mark = marks[depth - 1];
    depth--;
    if (mark > size) {
      throw new PickleException("a mark was popped");
    }
    Object[] popped = Arrays.copyOfRange(items, mark, size);
    size = mark;
    return popped;
  }

  @Override
  public void add(Object item) {
    if (size == items.length) {
      items = Arrays.copyOf(items, 2 * size);
    }
    items[size++] = item;
  }

  @Override
  public void add_mark() {
    marks[depth++] = size;
  }

  @Override
  public Object peek() {
    return items[size - 1];
  }

  @Override
  public Object pop() {
    Object top = peek();
    size--;
    return top;
  }

  @Override
  public List<Object> pop_all_since_marker() {
    return Arrays.asList(popToMark());
  }
}
