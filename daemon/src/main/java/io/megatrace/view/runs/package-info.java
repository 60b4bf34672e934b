/** The list of runs, the hosts that they blame, and the deletion of ended ones. */
package io.megatrace.view.runs;
