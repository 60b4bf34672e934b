/** Reads a rank's stacks, its process and its hardware from outside, when there is a reason to. */
package io.megatrace.sensor;
