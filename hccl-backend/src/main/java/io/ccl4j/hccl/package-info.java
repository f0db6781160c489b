/** The driver and the communicators of Ascend NPUs, on ACL, aclnn and HCCL. */
@NullMarked
package io.ccl4j.hccl;

import org.jspecify.annotations.NullMarked;
