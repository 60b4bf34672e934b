package io.megatrace.store.file;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/** When the other machines that share a file system see what one of them has done. */
enum Visibility {
  /** As on a local disk, Lustre, GPFS and Ceph. */
  AT_ONCE,
  /** As on NFS: once the writer has closed or synced a file, and the reader has opened it. */
  LATE;

  private static final String LATE_TYPES = "(nfs|cifs|smb|fuse|virtiofs|beegfs|wekafs).*";

  static Visibility of(Path path) {
    try {
      return Files.getFileStore(path).type().matches(LATE_TYPES) ? LATE : AT_ONCE;
    } catch (IOException unknown) {
      return LATE;
    }
  }

  /** Shows the others what was written to a file that stays open. */
  void publish(FileChannel file) throws IOException {
    if (this == LATE) {
      file.force(false);
    }
  }

  /** Makes this machine forget what it remembers of a folder. */
  void refresh(Path folder) throws IOException {
    if (this == LATE) {
      FileChannel.open(folder).close();
    }
  }
}
