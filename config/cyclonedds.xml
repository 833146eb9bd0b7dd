<?xml version="1.0" encoding="UTF-8"?>
<!-- Large images over Cyclone DDS. UNTRIED: the tests run on Fast DDS only.
     Run `sudo sysctl -w net.core.rmem_max=67108864`, and point CYCLONEDDS_URI at this file for
     the grabber and the nodes. -->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain Id="any">
    <General>
      <MaxMessageSize>65500B</MaxMessageSize>
    </General>
    <Internal>
      <SocketReceiveBufferSize min="32MB"/>
      <Watermarks>
        <WhcHigh>16MB</WhcHigh>
      </Watermarks>
    </Internal>
  </Domain>
</CycloneDDS>
