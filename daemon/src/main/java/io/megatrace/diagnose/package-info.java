/** Turns the ranks' states into a verdict, with no file, network or clock. */
package io.megatrace.diagnose;
