/** The call trace, one line for each call into NCCL. */
package io.megatrace.export.calls;
