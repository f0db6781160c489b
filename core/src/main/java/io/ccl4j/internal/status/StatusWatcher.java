package io.ccl4j.internal.status;

import io.ccl4j.StatusMXBean;
import io.ccl4j.internal.util.Log;
import java.lang.System.Logger.Level;
import java.lang.management.ManagementFactory;
import java.util.List;
import javax.management.JMException;
import javax.management.MBeanServerFactory;
import javax.management.ObjectName;
import javax.management.StandardMBean;
import org.jspecify.annotations.Nullable;

/**
 * Looks whether anyone wants the status: {@code ccl4j status}, or a user of JMX. Starting an MBean server takes longer
 * than init does, so the bean waits until something else has started one.
 */
final class StatusWatcher {
    private @Nullable StatusRequest request;
    private boolean hasTriedToRegister;
    private boolean isRegistered;

    /** Nothing is thrown. A shortage of descriptors or memory is for the groups to report, and may pass. */
    void look() {
        try {
            if (request == null) request = StatusRequest.toThisProcess();
            if (request.isPending()) request.answer(StatusReport.gather().text());
        } catch (Exception | Error e) {
            // Whoever has asked is told that no answer came.
        }
        try {
            if (!hasTriedToRegister && !MBeanServerFactory.findMBeanServer(null).isEmpty()) {
                hasTriedToRegister = true;
                Bean.register();
                isRegistered = true;
            }
        } catch (Exception | Error e) {
            Log.log(hasTriedToRegister ? Level.WARNING : Level.DEBUG, StatusMXBean.NAME + " is not registered", e);
            hasTriedToRegister = true;
        }
    }

    void unregister() {
        if (isRegistered) Bean.unregister();
        isRegistered = false;
        hasTriedToRegister = false;
    }

    private static final class Bean implements StatusMXBean {
        static void register() throws JMException {
            ManagementFactory.getPlatformMBeanServer()
                    .registerMBean(new StandardMBean(new Bean(), StatusMXBean.class, true), new ObjectName(NAME));
        }

        static void unregister() {
            try {
                ManagementFactory.getPlatformMBeanServer().unregisterMBean(new ObjectName(NAME));
            } catch (JMException e) {
                // Somebody else has done it.
            }
        }

        @Override
        public List<GroupStatus> getGroups() {
            return StatusReport.gather().groups();
        }

        @Override
        public String getReport() {
            return StatusReport.gather().text();
        }
    }
}
