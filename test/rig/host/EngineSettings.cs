using System.Reflection;
using DurableTask.AzureStorage;
using Microsoft.Azure.WebJobs.Extensions.DurableTask;

namespace Statehouse.Rig;

public static class EngineSettings
{
    /// <summary>The extension ignores a misspelt key in host.json. The rig refuses it.</summary>
    public static void RefuseUnknownKeys(IConfigurationSection durableTask)
    {
        durableTask.Get<DurableTaskOptions>(binder => binder.ErrorOnUnknownConfiguration = true);
        durableTask.GetSection("storageProvider").Get<AzureStorageOptions>(binder => binder.ErrorOnUnknownConfiguration = true);
    }

    /// <summary>A dead worker's partitions move after 30 s and its messages after a minute. host.json allows no less.</summary>
    public static void HastenRecovery(IServiceProvider services)
    {
        const BindingFlags Private = BindingFlags.Instance | BindingFlags.NonPublic;
        var factory = services.GetServices<IDurabilityProviderFactory>().Single();
        factory.GetType().GetMethod("EnsureDefaultClientSettingsInitialized", Private)!.Invoke(factory, null);
        var settings = (AzureStorageOrchestrationServiceSettings)factory.GetType().GetField("defaultSettings", Private)!.GetValue(factory)!;
        // A large table can stall Azurite past a short visibility timeout, and the engine then backs off for a minute.
        var lease = int.Parse(Environment.GetEnvironmentVariable("RIG_LEASE_SECONDS") ?? "12");
        settings.LeaseInterval = TimeSpan.FromSeconds(lease);
        settings.LeaseAcquireInterval = settings.LeaseRenewInterval = TimeSpan.FromSeconds(2);
        // As in host.json, it must not be a multiple of the ten seconds for which the engine backs off.
        settings.ControlQueueVisibilityTimeout = settings.WorkItemQueueVisibilityTimeout = TimeSpan.FromSeconds(lease + 13);
    }
}
