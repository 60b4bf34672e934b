/** Puts what the rules found into words and into JSON. */
package io.megatrace.diagnose.explain;
