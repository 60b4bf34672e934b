/** Operations as CSV. */
package io.megatrace.export.csv;
