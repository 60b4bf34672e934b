/** Reads the dumps of PyTorch's Flight Recorder as events. */
package io.megatrace.dump;
