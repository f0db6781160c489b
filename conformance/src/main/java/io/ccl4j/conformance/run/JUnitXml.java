package io.ccl4j.conformance.run;

import io.ccl4j.conformance.run.CaseResult.Status;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import javax.xml.stream.XMLOutputFactory;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamWriter;

/**
 * Writes the JUnit XML that CI servers read. A case that was not run counts as an error, and one that does not apply as
 * skipped.
 */
final class JUnitXml {
    private JUnitXml() {}

    static void write(Path file, String title, List<CaseResult> results) throws IOException {
        try (Writer text = Files.newBufferedWriter(file)) {
            XMLStreamWriter xml = XMLOutputFactory.newDefaultFactory().createXMLStreamWriter(text);
            xml.writeStartDocument("UTF-8", "1.0");
            xml.writeCharacters("\n");
            xml.writeStartElement("testsuite");
            xml.writeAttribute("name", title);
            xml.writeAttribute("tests", String.valueOf(results.size()));
            xml.writeAttribute("failures", String.valueOf(CaseResult.count(results, Status.FAILED)));
            xml.writeAttribute("errors", String.valueOf(CaseResult.count(results, Status.NOT_RUN)));
            xml.writeAttribute("skipped", String.valueOf(CaseResult.count(results, Status.NOT_APPLICABLE)));
            xml.writeAttribute(
                    "time", seconds(results.stream().map(CaseResult::time).reduce(Duration.ZERO, Duration::plus)));
            for (CaseResult result : results) writeCase(xml, result);
            xml.writeCharacters("\n");
            xml.writeEndDocument();
            xml.close();
            text.write('\n');
        } catch (XMLStreamException e) {
            throw new IOException("cannot write " + file, e);
        }
    }

    private static void writeCase(XMLStreamWriter xml, CaseResult result) throws XMLStreamException {
        xml.writeCharacters("\n  ");
        xml.writeStartElement("testcase");
        xml.writeAttribute("classname", result.topic());
        xml.writeAttribute("name", result.description());
        xml.writeAttribute("time", seconds(result.time()));
        switch (result.status()) {
            case PASSED -> {}
            case FAILED -> writeReason(xml, "failure", result);
            case NOT_RUN -> writeReason(xml, "error", result);
            case NOT_APPLICABLE -> writeReason(xml, "skipped", result);
        }
        xml.writeEndElement();
    }

    private static void writeReason(XMLStreamWriter xml, String element, CaseResult result) throws XMLStreamException {
        xml.writeStartElement(element);
        xml.writeAttribute("message", legal(result.reason().lines().findFirst().orElse("")));
        xml.writeCharacters(legal((result.reason() + "\n" + result.trace()).strip()));
        xml.writeEndElement();
    }

    /** A vendor's error text may hold characters that XML cannot. */
    private static String legal(String text) {
        return text.replaceAll("[\\p{Cntrl}\\p{Cs}\\x{FFFE}\\x{FFFF}&&[^\\n\\t]]", "?");
    }

    private static String seconds(Duration time) {
        return String.format(Locale.ROOT, "%.3f", time.toMillis() / 1e3);
    }
}
