<!-- For PlusServer on the MicronTracker's PC. NOT RUN AGAINST HARDWARE.
     Set each PortName to the name of that marker's template in the Markers folder. -->
<PlusConfiguration version="2.3">
  <DataCollection StartupDelaySec="1.0">
    <DeviceSet Name="sono_ros: MicronTracker" Description="The probe's and the needle's markers, over OpenIGTLink" />
    <!-- The time offset stays 0: video_delay corrects the lag, and it must count only once. -->
    <Device Id="TrackerDevice" Type="MicronTracker" TemplateDirectory="Markers" IniFile="MicronTracker.ini"
            ToolReferenceFrame="Tracker" AcquisitionRate="20" LocalTimeOffsetSec="0">
      <DataSources>
        <DataSource Type="Tool" Id="Probe" PortName="Probe" />
        <DataSource Type="Tool" Id="Needle" PortName="Needle" />
      </DataSources>
      <OutputChannels>
        <OutputChannel Id="TrackerStream">
          <DataSource Id="Probe" />
          <DataSource Id="Needle" />
        </OutputChannel>
      </OutputChannels>
    </Device>
  </DataCollection>
  <CoordinateDefinitions />
  <PlusOpenIGTLinkServer ListeningPort="18944" OutputChannelId="TrackerStream" SendValidTransformsOnly="true"
                         MaxNumberOfIgtlMessagesToSend="1" MaxTimeSpentWithProcessingMs="50">
    <DefaultClientInfo ClientHeaderVersion="2">
      <MessageTypes>
        <Message Type="TRANSFORM" />
      </MessageTypes>
      <TransformNames>
        <Transform Name="ProbeToTracker" />
        <Transform Name="NeedleToTracker" />
      </TransformNames>
    </DefaultClientInfo>
  </PlusOpenIGTLinkServer>
</PlusConfiguration>
