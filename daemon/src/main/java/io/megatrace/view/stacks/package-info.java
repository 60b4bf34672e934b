/** A live job's stacks, taken on demand and grouped. */
package io.megatrace.view.stacks;
