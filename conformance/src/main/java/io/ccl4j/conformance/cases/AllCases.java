package io.ccl4j.conformance.cases;

import java.util.List;
import java.util.stream.Stream;

/** All cases, in the order in which they run. */
public final class AllCases {
    private AllCases() {}

    public static List<Case> cases() {
        return Stream.of(
                        PayloadCases.all(),
                        TransferCases.all(),
                        BatchCases.all(),
                        MatchingCases.all(),
                        AnySourceCases.all(),
                        CancelCases.all(),
                        RandomTraffic.all(),
                        WorkCases.all(),
                        SendTensorsCases.all(),
                        SharingCases.all(),
                        WrappingCases.all(),
                        BlockCases.all(),
                        ViewCases.all(),
                        IndexCases.all(),
                        ConversionCases.all(),
                        MixedTypeCases.all(),
                        ShapeCases.all(),
                        RefusalCases.all(),
                        FailureCases.all(),
                        Sweeps.all(),
                        ReductionCases.all(),
                        OverlapCases.all(),
                        OrderCases.all(),
                        CollectiveRefusalCases.all(),
                        MismatchCases.all(),
                        GroupCases.all(),
                        GrowthCases.all(),
                        ArrivalCases.all(),
                        ObjectCases.all(),
                        HugeCases.all())
                .flatMap(List::stream)
                .toList();
    }
}
