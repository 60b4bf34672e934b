/** Times and bandwidth by communicator, operation and size. */
package io.megatrace.view.stats;
