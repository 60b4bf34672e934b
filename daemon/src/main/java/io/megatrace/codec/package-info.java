/** What the binary formats share: buffers, varints, and the refusal of a newer version. */
package io.megatrace.codec;
