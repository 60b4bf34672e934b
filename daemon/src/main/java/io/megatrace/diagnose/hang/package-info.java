/** Finds hangs and mismatches. */
package io.megatrace.diagnose.hang;
