/** Numbers, times and rank lists as people read them. */
package io.megatrace.text;
