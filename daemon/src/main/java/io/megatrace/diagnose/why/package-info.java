/** Says why: brings what was seen of the ranks from outside to bear on a verdict. */
package io.megatrace.diagnose.why;
