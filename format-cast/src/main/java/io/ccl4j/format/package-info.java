/** The storage formats that a tensor can have, by the names and ids that Ascend uses. */
package io.ccl4j.format;
