package io.megatrace.state.timing;

import io.megatrace.codec.ByteSink;
import io.megatrace.codec.ByteSource;
import java.io.IOException;
import java.util.Arrays;

/**
 * Numbered rows, thinned with age. A row whose number is a multiple of 2^k stays until {@code
 * density} * 2^k later numbers have passed. So the newest are all there, every doubling of age
 * holds equally many, and ranks that number their rows alike keep the same ones.
 */
public final class Samples {
  private static final long[] EMPTY = {};

  private final int stride;
  private final int density;
  private long[] cells = EMPTY;
  private int size;

  Samples(int columns, int density) {
    this.stride = columns + 1;
    this.density = density;
  }

  /** How many rows there are. */
  public int size() {
    return size;
  }

  /** A row's number. Numbers rise. */
  public long number(int row) {
    return cells[row * stride];
  }

  /** One value of a row. */
  public long get(int row, int column) {
    return cells[row * stride + 1 + column];
  }

  /** The row with this number, or -1. */
  public int find(long number) {
    int low = 0;
    int high = size - 1;
    while (low <= high) {
      int middle = (low + high) >>> 1;
      if (number(middle) == number) {
        return middle;
      } else if (number(middle) < number) {
        low = middle + 1;
      } else {
        high = middle - 1;
      }
    }
    return -1;
  }

  /** Appends a row for {@link #set} to fill, unless its number is out of order. */
  boolean add(long number) {
    if (number < 0 || size > 0 && number <= number(size - 1)) {
      return false;
    }
    // Thinning at fixed numbers, not when the array is full, keeps a restored copy in step.
    if (size > 0 && number / density != number(size - 1) / density) {
      thin(number);
    }
    append(number);
    return true;
  }

  void set(int column, long value) {
    cells[(size - 1) * stride + 1 + column] = value;
  }

  void increase(int row, int column, long amount) {
    cells[row * stride + 1 + column] += amount;
  }

  private void append(long number) {
    if ((size + 1) * stride > cells.length) {
      cells = Arrays.copyOf(cells, (size + 4 + size / 4) * stride);
    }
    cells[size++ * stride] = number;
  }

  private void thin(long newest) {
    int kept = 0;
    for (int row = 0; row < size; row++) {
      long number = number(row);
      if (number == 0 || (newest - number) >> Long.numberOfTrailingZeros(number) < density) {
        if (kept != row) {
          System.arraycopy(cells, row * stride, cells, kept * stride, stride);
        }
        kept++;
      }
    }
    size = kept;
  }

  /** Appends a row as it is, with no thinning. */
  void restore(long number, long... values) {
    append(number);
    System.arraycopy(values, 0, cells, (size - 1) * stride + 1, values.length);
  }

  void write(ByteSink out) {
    out.number(size);
    for (int cell = 0; cell < size * stride; cell++) {
      out.number(cells[cell] - (cell < stride ? 0 : cells[cell - stride]));
    }
  }

  /** Checks and passes over what {@link #read} would take. */
  void skip(ByteSource in) throws IOException {
    for (int left = in.upTo(Long.SIZE * density) * stride; left > 0; left--) {
      in.number();
    }
  }

  void read(ByteSource in) throws IOException {
    for (int left = in.upTo(Long.SIZE * density); left > 0; left--) {
      append(0);
      for (int cell = (size - 1) * stride; cell < size * stride; cell++) {
        cells[cell] = in.number() + (cell < stride ? 0 : cells[cell - stride]);
      }
    }
  }
}
