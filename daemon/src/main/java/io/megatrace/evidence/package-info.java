/** What was seen of a rank from outside, such as its stacks, and the stored form of that. */
package io.megatrace.evidence;
